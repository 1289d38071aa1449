"""Dead code. Rewrites clear up after themselves; this is for what the file brought."""

from circle_core import Graph, Pass


class RemoveDeadNodes(Pass):
    """Removes operators that no output depends on, unless they have side effects."""

    name = "remove_dead_nodes"

    def run(self, graph: Graph) -> bool:
        return bool(graph.remove_dead_nodes())
