"""Writes the local template to the file named by its first argument, with the parts that follow.

It runs as a process, because CDK is large.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from towline_infra.cloud.stack import TowlineStack, new_app
from towline_infra.environments import LOCAL
from towline_infra.packages import empty_packages


def main(target: Path, parts: list[str]) -> None:
    with TemporaryDirectory() as folder:
        app = new_app(Path(folder, "assembly"))
        stack = TowlineStack(
            app, LOCAL.model_copy(update={"parts": tuple(parts)}), empty_packages(Path(folder, "packages")), None
        )
        template = json.loads(Path(app.synth().directory, stack.template_file).read_text())
    modules = sorted(name for name in sys.modules if name.partition(".")[0] in ("towline", "towline_infra"))
    target.write_text(json.dumps({"template": template, "modules": [*modules, __spec__.name]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
