"""The formats that hold ordinary rows."""

from maya_batch.exporting.options import DIALOGUE_FORMATS, FORMATS

ROW_FORMATS = [name for name in FORMATS if name not in DIALOGUE_FORMATS]
