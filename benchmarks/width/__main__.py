import argparse

from benchmarks import width

parser = argparse.ArgumentParser(description=width.__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("names", nargs="*", help=", ".join(width.SHAPES))
parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
parser.add_argument("--every", action="store_true", help="every job on every shape and size; it takes hours")
width.main(**vars(parser.parse_args()))
