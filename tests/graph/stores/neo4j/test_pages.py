import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from denograph.graph.stores.neo4j.pages import PageCache, PagedArray, assign_extents, iterate_pages

ARRAYS = {"bytes": np.arange(5000).astype(np.uint8), "numbers": np.arange(50_000, dtype=np.int32)}
PAGES = list(iterate_pages(ARRAYS))


def create_paged_array(requests):
    def fetch_pages(numbers):
        requests.append(numbers.tolist())
        return [PAGES[number] for number in numbers]

    extents, page_count = assign_extents(ARRAYS)
    return PagedArray(PageCache(fetch_pages, page_count), extents["numbers"])


@given(
    st.slices(50_000) | st.integers(-50_000, 49_999) | st.lists(st.integers(0, 49_999), min_size=1)
)
def test_a_paged_array_is_indexed_like_an_array(index):
    np.testing.assert_array_equal(create_paged_array([])[index], ARRAYS["numbers"][index])


def test_only_a_long_run_of_pages_is_read_ahead():
    array = create_paged_array(requests := [])
    for index in [0, 10_000, 20_000], slice(40_000, 45_000), slice(45_000, 50_000):
        array[index]
    assert requests == [[2, 11, 21], list(range(32, len(PAGES)))]
