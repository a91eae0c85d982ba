"""What a stream keeps from one sync to the next."""
