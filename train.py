"""The same as `dacombo train`. Try: python train.py --pair books-music"""

import sys

from dacombo.cli.main import console

if __name__ == "__main__":
    console(["train", *sys.argv[1:]])
