"""Arguments and printing. Heavy imports wait until the arguments have been checked."""
