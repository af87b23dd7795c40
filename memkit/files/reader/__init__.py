"""From a file's bytes to a graph's contents.

Real memory files are written by many programs, edited by hand, cut by crashes and merged by git.
The reader's rule is that every whole record is recovered and nothing is dropped in silence: each
part of the input becomes a record, a foreign record or a `Note`.

`reading.py` takes the input through four steps, each of which knows nothing of the others:

1. `encodings.py` turns the bytes into text.
2. `json_values.py` finds the JSON values in that text, however they are laid out. `unread_text.py`
   describes what lies between them, such as damage, comments and conflict markers.
3. `documents.py` takes records out of their containers: arrays, documents and tools' replies.
4. `dialects.py` turns each record into an entity or a relation, whatever its keys are called.

Most files are just as the server wrote them, so after step 1 each block of lines is offered to
`fast_path.py`, which takes only the reference format. The rest go through the other steps.

`neo4j.py` and `mem0.py` know the exports of those stores, whose records depend on each other.

The `Collector` gathers the results, and resolves what depends on the whole file, such as
relations that use ids. If no record was found, `other_files.py` says what the input looks like.
"""
