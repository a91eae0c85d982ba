"""Answer a question from the warehouse alone. Nothing is written, and Google is not asked."""
