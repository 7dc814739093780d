import pickle

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from denograph.similarity import PairFeatures


def test_transformer_works_in_a_pipeline_and_can_be_pickled(sample_graph, sample_pairs):
    texts = [text for _, text in sample_pairs]
    pairs = [(texts[index], texts[index + gap]) for index in range(0, 300, 5) for gap in (1, 501)]
    transformer = PairFeatures(sample_graph, groups=["npmi", "sum"], symmetric=True)
    pipeline = make_pipeline(transformer, StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, np.array(pairs), [1, 0] * 60, cv=3).mean() > 0.8
    values = transformer.transform(pairs[:2])
    assert values.shape == (2, len(transformer.get_feature_names_out()))
    assert (pickle.loads(pickle.dumps(transformer)).transform(pairs[:2]) == values).all()
