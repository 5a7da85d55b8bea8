"""What each command does, apart from parsing its options and printing."""
