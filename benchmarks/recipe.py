"""The recipe by hand as a process of its own: python benchmarks/recipe.py PAIR LANGUAGE"""

import sys

import numpy as np
from peers import Recipe

from dacombo.data.corpora import Benchmark, parse_pairs

pair, language = sys.argv[1:]
corpus = Benchmark.find("webis", language)
for source, target in parse_pairs(pair, "webis"):
    labelled = corpus.read(source, "train")
    recipe = Recipe(labelled.texts + corpus.read(target, "train").texts, language)
    predict = recipe.classifier(slice(len(labelled)), labelled.labels)
    for test in (corpus.read(source, "test"), corpus.read(target, "test")):
        print(test.name, np.mean(predict(recipe.embed(test.texts)) == test.labels))
