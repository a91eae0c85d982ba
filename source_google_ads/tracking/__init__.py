"""What the warehouse holds, so that only differences are sent."""
