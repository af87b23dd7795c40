"""Where each node of a scene goes. Units are points, and y grows downwards.

networkx's layouts treat nodes as points, which piles the labels of a real memory on top of each
other. Here a node is a box the size of its label, and no two boxes overlap. There are four steps:

1. `stress.py` places each connected component alone, so that distance on the page follows distance
   in the graph.
2. `geometry.without_overlaps` moves boxes that still collide to the nearest free place, hubs first.
3. `untangle.py` nudges nodes until few edges cross or run through a label.
4. `arranging.py` packs the components on the page, with the unconnected entities below.

`components.py` runs the first three. The page has a fixed width, so that text stays readable, and a
component that is too wide is squeezed and grows downwards. A large scene is first split by topic,
and each topic gets a panel of its own. `routes.py` then finds each edge's path between the boxes.
Random choices are seeded, and work is bounded by count and not by time, so a graph always gets the
same picture.
"""

from memkit.viz.layout.arranging import arrange, arrange_by_topic, from_positions

__all__ = ["arrange", "arrange_by_topic", "from_positions"]
