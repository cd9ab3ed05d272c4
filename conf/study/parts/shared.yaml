# The settings that every study has.
split: whole  # across corpora, scores all the target; random or speaker draws a share of each corpus
train_share: 0.7  # of such a draw
apart: false  # true keeps a speaker who is in source and target to one of them in each trial
folds: null  # within a corpus: one for each of up to 12 speakers or pieces, and else 5
together: false  # true cross-validates in the target, with the sources added to each fold
reduce: null  # a number of principal components to keep before the method
clip: 5.0  # the largest z-score
