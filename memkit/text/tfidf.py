"""TF-IDF vectors, by which topics are found and lines are compared."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, diags_array


def tfidf(
    documents: Sequence[Mapping[str, float]], idf_power: float = 1, least_documents: int = 1
) -> csr_array:
    """Give each document, which is the weight of each of its terms, a row of unit length.

    A term that fewer than `least_documents` have is left out.
    """
    terms = list(chain.from_iterable(documents))
    column_of = {term: column for column, term in enumerate(dict.fromkeys(terms))}
    columns = np.array([column_of[term] for term in terms], dtype=np.intp)
    rows = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    frequency = np.bincount(columns)
    idf = np.log((len(documents) + 1) / frequency) ** idf_power * (frequency >= least_documents)
    weights = np.fromiter(chain.from_iterable(each.values() for each in documents), float)
    matrix = csr_array((weights * idf[columns], (rows, columns)), shape=(len(documents), len(idf)))
    matrix.eliminate_zeros()
    return unit_rows(matrix)


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix)
