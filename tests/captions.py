"""Hypothesis strategies for captions. The vocabulary is small, so that they share many phrases."""

from hypothesis import strategies as st


def _join_words(*strategies):
    return st.tuples(*strategies).map(lambda words: " ".join(filter(None, words)))


def _sample_from(alternatives):
    return st.sampled_from(alternatives.split("|"))


noun_phrases = _join_words(
    _sample_from("a|a|the|two|a small|a red|a big black|a toy|a group of|a cup of|a statue of|no"),
    _sample_from("dog|poodle|man|girl|ball|bat|hockey player|tea|dog or cat|man and a woman"),
)
prepositional_phrases = _sample_from(
    "||on a beach|in a red shirt|with a ball|without a hat|near a pile of wood|on a bike"
)
verb_phrases = _sample_from(
    "runs|is not running|holds it|jumps to catch a ball|waits to jump|sits while drinking|"
    "is chased by a boy|picks up a cup of tea|walks down a street|is black|wears a hat"
) | _join_words(_sample_from("chases|holds|rides|has"), noun_phrases)
sentences = _join_words(noun_phrases, prepositional_phrases, verb_phrases, prepositional_phrases)
captions = sentences | _join_words(sentences, _sample_from(".|and|while"), sentences)
corpora = st.lists(st.tuples(_sample_from("a|b|c|d"), captions), min_size=2, max_size=8)


# (image id, caption) pairs with the metacharacters of file formats and query languages.
INJECTION_CAPTIONS = [
    ("=1+1", '=HYPERLINK("x") a dog runs'),
    ("'007", "'A dog runs'}) DETACH DELETE n // $name `x`"),
    ("a,b;c", 'A dog <b>runs</b> &amp; ]]> \\N \\" jumps\r\nhigh \x01 🐕'),
    ("-x", " @SUM(A1) a cat sleeps"),
    ("i" * 9000, f"A {'z' * 2000}ball rolls."),
    ("i" * 9001, f"The {'z' * 2000}ball is rolling."),
]
