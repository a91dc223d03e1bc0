"""How much a file may ask of us. docs/datasets.md lists these for users."""

MAX_UNPACKED_BYTES = 16 << 30  # of one compressed file; uncompressed files are mapped, and have no limit
MAX_RANK = 32
MAX_ARCHIVE_MEMBERS = 10_000
MAX_PICKLE_BYTES = 1 << 30
MAX_PICKLE_STEPS = 2_000_000  # CIFAR-100's training file takes about 200,000
MAX_NAMES_BYTES = 16 << 20  # of a file of class names
MAX_COLUMNS = 200_000  # a 256 x 256 colour image takes 196,608
MAX_LINE_CHARACTERS = 8 << 20
MAX_PICTURE_PIXELS = 1 << 27
