"""Typing and pasting in Chromium, as far as the stored counts."""

from rightreason.analysis.dataset import load_dataset
from support.servers import Server
from support.studies import replication_study
from support.survey.participant import fill, send, take_until, watch


def test_typed_and_pasted_characters_are_counted_across_a_reload(tmp_path, page):
    folder = replication_study(tmp_path / "study", seconds=0.4)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with Server(folder) as server:
        page.goto(server.url)
        take_until(page, "textarea")
        watch(page)
        fill(page, text="")
        box = page.locator("textarea")
        assert page.get_by_text("no chatbot or other language model").is_visible()
        box.press_sequentially("secret")
        box.press("Control+a")
        page.evaluate("navigator.clipboard.writeText('The ball 🙂')")
        box.press("Control+v")
        page.reload()
        box.press("Control+End")
        box.press_sequentially(", yes")
        send(page)

        take_until(page, "textarea")
        watch(page)
        fill(page, text="Dictated text arrives in one long piece.")
        send(page)
    texts = load_dataset(folder).answers.query("question == 'reasons'")
    assert texts[["value", "typed", "pasted", "total"]].values.tolist() == [
        ["The ball 🙂, yes", 11, 10, 15],
        ["Dictated text arrives in one long piece.", 0, 40, 40],
    ]
