import ast
from collections import defaultdict
from graphlib import TopologicalSorter

from tests.helpers import ROOT

LAYERS = [
    {"errors", "stack", "registry", "structures", "io", "weights"},
    *({name} for name in ("ops", "geo", "models", "sequence", "datasets", "evaluation", "review")),
    *({name} for name in ("inference", "engine", "search", "experiments", "cli")),
]


def layer(module):
    return next(n for n, names in enumerate(LAYERS) if module.split(".")[1] in names)


def imports():
    """From each module to those of ours that it imports, inside functions too."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "mmaerial").glob("[!._]*/**/*.py")
    }
    graph = defaultdict(set)
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mmaerial."):
                wanted = {f"{node.module}.{alias.name}" for alias in node.names} & files.keys()
                graph[name] |= wanted or {node.module}
    return graph


def test_imports_run_one_way():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) > 80
    assert [(a, b) for a, others in graph.items() for b in others if layer(b) > layer(a)] == []
