"""Any bytes give a FormatError, or a Graph that can be shown, saved and read back.

pip install atheris
python tests/fuzz_reader.py CORPUS_FOLDER -max_total_time=600
"""

import sys
import warnings


def check_one(data):
    import memkit
    from memkit.files.reader.reading import salvage
    from memkit.files.writer.jsonl import render
    from memkit.graph.graph import contents_of, graph_of

    try:
        g = memkit.loads(data)
    except memkit.FormatError as error:
        str(error).encode()
        return
    g._repr_html_().encode()
    written = salvage(render(contents_of(g)))
    assert written.is_in_reference_format, written.notes
    assert graph_of(written) == g
    render(contents_of(g), keep=contents_of(g).notes)


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["memkit"]):
        import memkit.files.loading
        import memkit.files.writer.jsonl  # noqa: F401

    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check_one)
    atheris.Fuzz()
