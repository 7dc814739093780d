"""Limits on the size and the cost of one request."""

MAX_PHRASE_CHARACTERS = 1000
MAX_KEY_CHARACTERS = 2500
MAX_PAGE_SIZE = 1000
# Rankings and reductions are recomputed from their first row for each page.
MAX_RANKED_OFFSET = 1000
MAX_REDUCTION_UNITS = 200_000
MAX_PHRASE_PAIRS = 1000
MAX_SENTENCE_ITEMS = 256
MAX_CONCEPT_SETS = 32
MAX_DIFFERENCES = 100
MAX_NEIGHBOURHOOD_LEVELS = 10
MAX_NEIGHBOURHOOD_PHRASES = 2000
MAX_DIAGRAM_PHRASES = 600
MAX_GROUP_ROWS = 90
MAX_JSON_BYTES = 1 << 20
MAX_UPLOAD_BYTES = 20 << 20
MAX_PHOTO_PIXELS = 70_000_000
MAX_PHOTO_SIDE = 2048
MAX_PENDING_CALLS = 256
MAX_HEADER_BYTES = 1 << 20
MIN_BODY_PROGRESS_BYTES = 10_000
# A request's default CPU budget. It grows with the graph, as matching may scan every caption.
MIN_CPU_SECONDS = 3
CAPTIONS_PER_CPU_SECOND = 50_000
# Each item of a batch adds this fraction to the request's CPU budget.
PAIR_BUDGET_FRACTION = 0.01
SENTENCE_BUDGET_FRACTION = 0.05
# A parser call cannot be cancelled, so a batch is split into chunks of about this size.
CHUNK_CHARACTERS = 5000
