"""Each language's catalogue has all that the console can say."""

import json
import re
from typing import get_args

import pytest

from tests.support.words import ASHORE, SOURCE, details_in, literals, problems_raised
from towline.billing.model import Change, Entry, StepStatus
from towline.billing.period_check import Note
from towline.billing.views import BillSummary
from towline.cases import advice
from towline.cases.model import CaseStatus
from towline.finance.holds import Hold
from towline.finance.model import SourceStatus

STATIC = SOURCE / "console/static"
CATALOGUES = {each: json.loads((STATIC / f"{each}.json").read_bytes()) for each in ("en", "zh", "ru")}
ENGLISH = CATALOGUES["en"]
SCRIPTS = "\n".join(file.read_text(encoding="utf-8") for file in [*STATIC.glob("*.js"), SOURCE / "assets/static/ui.js"])
ONLY_FOR_QUANTITIES = {"unitIsNumber", "tooLarge", "notANumber", "otherMark", "whichNumber"}


@pytest.mark.parametrize(("language", "letters"), [("zh", "[一-鿿]"), ("ru", "[а-яА-Я]")])
def test_each_language_has_the_english_texts_and_the_services_advice(language, letters):
    wanted = {key: details_in(text) for key, text in ENGLISH.items()}
    wanted |= {f"advice.{name}": set() for name in advice._BY_CODE | advice._BY_KIND}
    assert {key: details_in(text) for key, text in CATALOGUES[language].items()} == wanted
    assert [key for key, text in CATALOGUES[language].items() if not re.search(letters, text)] == []


def test_every_problem_has_words_and_the_details_that_they_name():
    files = {*ASHORE, *SOURCE.glob("sheets/*.py"), SOURCE / "errors.py"}
    files -= {SOURCE / "sheets/lines.py", SOURCE / "sheets/columns.py", SOURCE / "sheets/days.py"}
    raised = [(kind, details) for kind, details in problems_raised(files) if kind not in ONLY_FOR_QUANTITIES]
    assert {f"problem.{kind}" for kind, _ in raised} == {key for key in ENGLISH if key.startswith("problem.")}
    assert [kind for kind, details in raised if details_in(ENGLISH[f"problem.{kind}"]) - details] == []


def test_every_word_that_the_scripts_or_the_service_name_is_there_and_no_other():
    named = set(re.findall(r'\b(?:t|failure|fault|card)\("([^"]+)"', SCRIPTS))
    named |= set(re.findall(r'\[\s*"([a-z][\w.]+)",\s+(?:\(|[A-Z])', SCRIPTS))  # a column
    named |= set(re.findall(r'label="([\w.]+)"', SCRIPTS))
    statuses = [BillSummary.model_fields[name].annotation for name in ("status", "payment")]
    statuses += [Change.model_fields["action"].annotation, Entry.model_fields["status"].annotation]
    statuses += [StepStatus, CaseStatus, SourceStatus]
    named |= {f"status.{each}" for kind in statuses for each in literals(kind)} - {"status.DRY_RUN"}
    named |= {f"{prefix}.{each}" for prefix in ("hold", "why") for each in get_args(Hold)}
    named |= {f"note.{each}" for each in get_args(Note)}
    assert named - ENGLISH.keys() == set()
    assert [key for key in ENGLISH if "." not in key and f'"{key}"' not in SCRIPTS] == []


def test_no_script_has_words_of_its_own():
    assert re.findall(r'>\s*[A-Z][a-z]+ ?[a-z .]*<|(?:label|title|empty|verb)="[A-Z].*?"', SCRIPTS) == [">Towline<"]
