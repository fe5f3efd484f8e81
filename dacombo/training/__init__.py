"""Stage two, all that depends on labels: the training set, the one supervised fit, folds."""
