"""Leave-one-out beside R's MASS, whose CV=TRUE is a closed form too. R times itself, without its start-up."""

import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import core, samples
from benchmarks.timing import Result, timed
from parafit.estimators import GaussianClassifierCV

SCRIPT = """
library(MASS)
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[3])
table <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), nrow = n)
y <- table[, 1] + 1
x <- table[, -1]
seconds <- system.time(held <- get(arguments[2])(x, factor(y), CV = TRUE))[["elapsed"]]
cat(seconds, -mean(log(pmax(held$posterior[cbind(1:n, y)], 1e-15))))
"""


def results(seed):
    if not shutil.which("Rscript"):
        print("R is not installed, so MASS is not measured.")
        return
    x, y = samples.classes(100_000, 32, 10)
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "rows.bin"), Path(folder, "loo.R")
        np.vstack([y, x.T]).tofile(data)
        script.write_text(SCRIPT)
        for model, covariance in [("lda", "shared_full"), ("qda", "full")]:
            search = GaussianClassifierCV(
                covariances=[covariance], estimators=["unbiased"], validation={"method": "loo"}
            )
            ours, theirs = [], []
            for _ in range(3):
                seconds, score = timed(partial(core.scores, search, x, y))
                output = subprocess.check_output(["Rscript", script, data, model, str(len(y))])
                their_seconds, their_score = map(float, output.split())
                # MASS keeps the priors of all rows, which moves the score by about classes / rows.
                np.testing.assert_allclose(score[0], their_score, atol=20 / len(y))
                ours.append(seconds)
                theirs.append(their_seconds)
            name = f"leave-one-out {model.upper()}; {samples.shape(x, 10)}"
            yield Result(name, statistics.median(ours), "R, MASS", statistics.median(theirs), 2)
