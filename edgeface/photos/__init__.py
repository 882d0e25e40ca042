"""From files on disk to face crops."""
