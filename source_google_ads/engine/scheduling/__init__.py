"""What is read in this sync: the reads that are owed, the scheduler that chooses among them, and the budget."""
