"""Image captioning: by nearest neighbours in a graph, by Show and Tell, or by ReCAP."""
