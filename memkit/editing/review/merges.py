from memkit.graph.lookalikes import rephrased_names as proposals  # noqa: F401
