"""Any bytes give a FormatError, or a Graph that can be shown, saved and read back.

pip install atheris
python tests/fuzz_reader.py CORPUS_FOLDER -max_total_time=600
"""

import sys
import warnings


def check_one(data):
    import memkit
    from memkit.files.jsonl import render, salvage

    try:
        g = memkit.loads(data)
    except memkit.FormatError as error:
        str(error).encode()
        return
    g._repr_html_().encode()
    written = salvage(render(g))
    assert written.is_in_reference_format, written.note_records
    assert written == g
    render(g, keep=g.note_records)


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["memkit"]):
        import memkit.files.load  # noqa: F401

    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check_one)
    atheris.Fuzz()
