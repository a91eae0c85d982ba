"""What every layer uses: days and intervals, failures as users see them, and secrets."""
