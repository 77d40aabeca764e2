from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from benchmarks import ablations
from dst.cli.main import main
from dst.corpora.dialogue_file import dialogue_record, write_records
from dst.corpora.sources import read_gold
from dst.report import tables
from dst.report.bootstrap import Resampled
from dst.report.run import read_run
from dst.scoring.scores import score

MARKUP = "</script><img src=x onerror=alert(1)><!-- <b>&amp;</b> \ud83d"
ODD = "inn-<i>name</i>"
AREA, BOTH = {"inn-area": "north"}, {"inn-area": "north", ODD: "Ritz"}
GOLD = {
    "first": [("In the north.", AREA), (MARKUP, BOTH), ("Thanks.", BOTH)],
    "<b>second</b>": [("A cab to Ely.", {"cab-to": "Ely"})],
}
OWN = {"first": [AREA, AREA, AREA | {"cab-to": "Ely"}], "<b>second</b>": [{"cab-to": "Ely"}]}
OTHER = {"first": [AREA, BOTH, BOTH], "<b>second</b>": [{"cab-to": MARKUP}]}


@pytest.fixture(autouse=True)
def files():
    gold = ({"id": name, "turns": [{"user": u, "state": s} for u, s in turns]} for name, turns in GOLD.items())
    write_records("gold.jsonl", gold)
    for file, predicted in (("own.jsonl", OWN), ("other.jsonl", OTHER)):
        records = (
            {
                "id": name,
                "turns": [{"state": s, "confidence": {k: 0.55 if "cab" in k else 1 for k in s}} for s in states],
            }
            for name, states in predicted.items()
        )
        write_records(file, records)


def read(name="own.jsonl"):
    dialogues, scorer = read_gold("gold.jsonl")
    gold = list(dialogues)
    return read_run(name, gold, scorer), gold, scorer


def test_figures_are_the_scorers_and_breakdowns_as_worked_on_paper():
    run, gold, scorer = read()
    figures = Resampled(run.credits(scorer))
    for name, value in score(OWN, gold, scorer).figures.items():
        found = figures.estimate(name)
        assert (found and found.value) == (value and pytest.approx(value))
    charts = {
        title: {line.label: (round(line.own.value, 2), line.own.cases) for line in lines}
        for title, lines in tables.charts(figures, None).items()
    }
    assert charts["Joint goal accuracy by service"] == {"cab": (0.5, 2), "inn": (0.33, 3)}
    assert charts["Joint goal accuracy by turn"] == {"1": (1, 2), "2": (0, 1), "3": (0, 1)}
    assert tables.slot_lines(run) == [
        (ODD, [0, 2, 0, 0], 1),
        ("cab-to", [1, 0, 1, 0], 1),
        ("inn-area", [3, 0, 0, 0], 0),
    ]
    assert (bins := tables.calibration(run)) == [(0.55, 0.5, 2), (1, 1, 3)]
    assert tables.calibration_error(bins) == pytest.approx(0.05 * 2 / 5)


def test_intervals_are_over_dialogues_and_differences_are_paired():
    halves = [[("x", float(number % 2))] * 10 for number in range(400)]
    own = Resampled(halves)
    assert own.estimate("x") == pytest.approx((0.5, 0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025, 4000), abs=0.006)
    worse = Resampled([[("x", 0.0)] * 10] * 20 + halves[20:])
    value, low, high, _ = own.estimate("x", worse)
    assert value == pytest.approx(0.025) and 0 < low < value < high < 0.05


def opened(page):
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("pageerror", lambda error: seen.append(error))
    page.on("dialog", lambda dialog: seen.append(dialog))
    page.goto(address := Path("report.html").absolute().as_uri())
    return lambda: seen == [address]


def test_the_page_filters_marks_and_keeps_text_as_text(dst, page):
    dst("report", "own.jsonl", "--gold", "gold.jsonl", "--against", "other.jsonl", "--output", "report.html")
    nothing_else_happened = opened(page)
    headline = page.locator("tr", has_text="Joint goal accuracy").first.locator(".n").all_inner_texts()
    assert headline == ["50.0", "33.3 to 100.0", "75.0", "-25.0", "-66.7 to +100.0", "4"]
    expect(page.locator("#alone")).to_have_text("Turns that only A gets right: 1. Only B: 2.")
    expect(page.locator("#calibration h2")).to_contain_text("0.020")
    expect(page.locator("article h3")).to_have_text(["first"])
    assert page.locator(".turn.began .user").first.inner_text()[:-1] == f"2. {MARKUP}"[:-1]
    expect(page.locator("td.began")).to_have_text(["(missed)", "Ely (extra)"])
    expect(page.locator(".turn:has(.doubtful)")).to_have_count(2)
    page.click("#alone [data-show=own]")
    expect(page.locator("article h3")).to_have_text(["<b>second</b>"])
    page.click(f"#slots a >> text={ODD}")
    expect(page.locator(".turn.hit")).to_have_count(1)
    page.select_option("#show", "extra")
    expect(page.locator("#count")).to_have_text("0 of 2 dialogues")
    page.select_option("#slot", "")
    page.select_option("#show", "all")
    page.fill("#search", "CAB TO")
    expect(page.locator("article h3")).to_have_text(["<b>second</b>"])
    page.fill("#search", "")
    expect(page.locator("img, article b, td > a i")).to_have_count(0)
    assert nothing_else_happened()


@pytest.mark.parametrize("variant", ["event", "described", "nsr"])
def test_the_page_looks_inside_a_model(dst, page, trained, dialogues, variant):
    write_records("own.jsonl", map(dialogue_record, dialogues))
    flags = ("--gold", "own.jsonl", "--output", "report.html", "--explain", dialogues[1].id)
    dst("report", "own.jsonl", *flags, "--ckpt_path", trained(variant)[1])
    nothing_else_happened = opened(page)
    expect(page.locator("details")).to_have_count(len(dialogues[1].turns))
    last = page.locator("details").last
    if variant == "nsr":
        expect(last.locator("line")).to_have_count(2 * len(dialogues[1].turns[-1].state))
    else:
        (second := page.locator("details").nth(1)).locator("summary").click()
        expect(second.locator("rect").first).to_be_visible()
    assert nothing_else_happened()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--output", "gold.jsonl"], "gold.jsonl exists"),
        (["--against", "short.jsonl"], "short.jsonl: The predictions lack 1 of 2"),
        (["--against", "percent.jsonl"], "percent.jsonl, line 1: the confidence of 'cab-to' is '55'"),
        (["--ckpt_path", "multiwoz", "--explain", "frist"], "Did you mean 'first'"),
    ],
)
def test_mistakes(dst, flags, cause):
    own = Path("own.jsonl").read_text()
    Path("short.jsonl").write_text(own.splitlines()[0])
    Path("percent.jsonl").write_text(own.replace("0.55", "55"))
    assert cause in dst("report", "own.jsonl", "--gold", "gold.jsonl", "--output", "out.html", *flags, fails=True).err
    assert not Path("out.html").exists()


def test_ablations_train_what_they_must_and_skip_what_is_done(backbone, monkeypatch, capsys):
    commands = []
    monkeypatch.setattr(ablations, "dst", lambda *args: commands.append(args[0]) or main([*map(str, args)]))
    study = {"recipe": "event_dst_small.yaml", "gold": "multiwoz-2.4/test"}
    study |= {"overlays": ["no_structure.yaml"], "decoding": ["hard_decoding.yaml"]}
    plan = {"budget": [f"--model.encoder={backbone()}", "--trainer.max_epochs=1"], "seeds": [0], "studies": [study]}
    Path("plan.yaml").write_text(yaml.safe_dump(plan))
    ablations.main(["plan.yaml"])
    assert commands == ["fit", "test", "fit", "test", "test"]
    capsys.readouterr()
    ablations.main(["plan.yaml"])
    assert len(commands) == 5
    assert [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines()[2:5]] == [
        "| full",
        "| no_structure",
        "| hard_decoding",
    ]
