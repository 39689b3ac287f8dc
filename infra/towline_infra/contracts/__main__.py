"""`python -m towline_infra.contracts FOLDER` writes the generated files under FOLDER."""

import sys
from pathlib import Path

from towline_infra.contracts.files import generated

for name, text in generated().items():
    file = Path(sys.argv[1], name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
