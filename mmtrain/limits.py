"""The sizes past which input is refused. Each is far above real use; docs/limits.md explains them."""

IMAGE_PIXELS = 500_000_000
TEXT_CHARACTERS = 1_000_000
CLASSES = 100_000
MASK_CLASSES = 1_000
TABLE_COLUMNS = 20_000
