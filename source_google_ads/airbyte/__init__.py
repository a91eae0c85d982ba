"""What Airbyte asks of a sync: protocol messages, checkpoints ahead of the rows, and a limit on state."""
