"""`python -m maya_batch` is the `maya-batch` command."""

from maya_batch.cli import main

if __name__ == "__main__":
    main(prog_name="maya-batch")
