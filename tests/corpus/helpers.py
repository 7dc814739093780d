from denograph.graph.builder.sources import prepare_build
from denograph.graph.manifest import BuildSettings

DOG, CAT = "A dog runs, fast.", "A cat sleeps."


def load_corpus(source, **settings):
    """Return the captions by image id, and the exhausted build input that they were read from."""
    build_input = prepare_build(source, BuildSettings(5, **settings))
    return {image.id: image.captions for image, _ in build_input.images}, build_input


def load_captions(source, **settings):
    """Return the captions by image id, as a build with these settings reads them."""
    return load_corpus(source, **settings)[0]
