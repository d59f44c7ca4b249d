"""Rendering the bundled agents, with the real emulator, saliency and ffmpeg."""

import dataclasses
import re
import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.render.check import check_study
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest, verify_clips
from support.plans import make_plan
from support.rendering import OWN_METHOD, quick_study, read_frames
from support.studies import edit_study


def render(folder):
    """The result, and the stages that had any work to do."""
    stages = set()
    return render_study(folder, progress=lambda task, done, total: stages.add(task)), stages


def clips_of(folder, view, trial="breakout"):
    manifest = load_manifest(folder)
    names = {each.role: each.clips[view] for each in manifest.trials[trial].stimuli}
    return {role: (manifest.clips[n], folder / "clips" / n) for role, n in names.items()}


def test_the_key_is_measured_and_saliency_finds_the_hints(original):
    manifest = load_manifest(original)
    verify_clips(original, manifest, load_study(original))
    trial, measured = manifest.trials["breakout"], manifest.measurements["breakout-1"]
    assert (trial.key, trial.pair, measured.robust) == (
        "control",
        "breakout-1",
        "breakout-control-1",
    )
    assert measured.agents[0].kept < 0.3 and measured.high < 0
    assert manifest.cue_shares["breakout-overfit-1"]["saliency"]["actor"] > 0.8
    assert manifest.cue_shares["breakout-control-1"]["saliency"]["actor"] < 0.2
    assert (original / "contact-sheet.png").is_file()


def test_files_give_nothing_away(original):
    overfit, control = (clips_of(original, "plain")[role][0] for role in ("overfit", "control"))
    assert overfit.seconds == control.seconds == 1
    assert overfit.origin.cue == control.origin.cue == "own"
    assert abs(overfit.play.score_end - control.play.score_end) <= 2
    assert overfit.play.lives_end == control.play.lives_end
    files = list((original / "clips").glob("*.mp4"))
    assert len({path.stat().st_mtime for path in files}) == 1
    for path in files:
        assert re.fullmatch("[0-9a-f]{16}", path.stem)
        assert b"avc1" in path.read_bytes() and b"breakout" not in path.read_bytes()


def test_both_views_show_the_recorded_game_frame_for_frame(original):
    clip, path = clips_of(original, "plain")["overfit"]
    episode = Episode(load_agent(clip.origin.agent), clip.origin.seed)
    steps = list(episode.play(clip.origin.start + clip.origin.steps, film=True))
    for step in steps:
        for screen in step.film:
            episode.agent.card.cue.draw(screen, step.action, episode.agent.game.actions)
    film = [screen for step in steps[clip.origin.start :] for screen in step.film]
    truth = np.array(film[:60:2], dtype=int)
    plain = read_frames(path)[:, ::2, ::2]
    overlaid = read_frames(clips_of(original, "saliency")["overfit"][1])[:, ::2, ::2]
    assert plain.shape == overlaid.shape == truth.shape
    assert abs(plain - truth).mean() < 2
    hints = np.s_[:, 38, 72:88:5, 1]
    assert abs(plain[hints] - truth[hints]).max() < 30
    # An overlay only adds light, so the ball and the paddle are there wherever the game has them.
    assert (truth - overlaid).mean(axis=-1).max() < 60
    assert (overlaid - plain)[:, 35:50, 65:95].mean() > 10


def test_current_clips_are_kept_and_damage_is_mended(folder):
    before = load_manifest(folder)
    result, stages = render(folder)
    assert (result.made, result.kept, stages, result.manifest) == (0, 5, set(), before)

    clips_of(folder, "plain")["control"][1].unlink()
    clips_of(folder, "saliency")["control"][1].write_bytes(b"changed")
    (folder / "clips" / "manifest.json").write_text("{")
    result, stages = render(folder)
    assert (result.made, stages, result.manifest) == (2, set(), before)
    verify_clips(folder, before)


def test_a_new_palette_and_scale_reuse_the_scores_and_keep_the_old_clips(folder):
    before = load_manifest(folder)
    edit_study(folder, {'palette = "colourblind"': 'palette = "paper"\npercentile = 99'})
    result, stages = render(folder)
    assert (result.made, stages) == (2, {"Encoding clips"})
    assert result.manifest.version != before.version
    verify_clips(folder, before)


def test_an_interrupted_render_resumes_and_leaves_the_manifest_alone(folder):
    before = load_manifest(folder)
    edit_study(folder, {'method = "perturbation"': 'method = "edges"'})

    def interrupt(task, done, total):
        if task == "Encoding clips" and done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render_study(folder, progress=interrupt)
    assert load_manifest(folder) == before
    result, stages = render(folder)
    assert (result.made, stages) == (2, {"Encoding clips"})


def test_draft_mode_is_recorded(folder):
    assert not clips_of(folder, "saliency")["control"][0].overlay.draft
    edit_study(folder, {"zoom = 2": "zoom = 2\ndraft = true"})
    assert "Computing saliency" in render(folder)[1]
    assert clips_of(folder, "saliency")["control"][0].overlay.draft


def test_an_own_method_is_drawn_and_renewed_when_its_file_changes(folder):
    (folder / "mine.py").write_text(OWN_METHOD)
    edit_study(folder, {'method = "perturbation"': 'method = "mine.py:corner"'})
    for column, lit, dark in ((0, 50, 270), (3, 270, 50)):
        (folder / "mine.py").write_text(OWN_METHOD.replace("3, 0", f"3, {column}"))
        render_study(folder)
        blue = read_frames(clips_of(folder, "saliency")["control"][1])[5, 340, :, 2]
        assert blue[lit] > 200 > blue[dark]


def test_precomputed_arrays_are_asked_for_and_then_drawn(folder):
    (folder / "maps").mkdir()
    edit_study(folder, {'method = "perturbation"': 'arrays = "maps"'})
    with pytest.raises(UserError, match="Precomputed saliency is missing") as refusal:
        render_study(folder)
    wanted = re.findall(r"  (.*\.npz): .* the first (\d+) decisions", str(refusal.value))
    assert len(wanted) == 2
    for path, decisions in wanted:
        np.savez(path, actor=np.tile([[1.0], [0.0]], (int(decisions), 1, 1)))
    render_study(folder)
    assert clips_of(folder, "saliency")["control"][0].overlay.brightness == pytest.approx(
        80 / 210, abs=0.01
    )


def test_methods_can_be_equally_bright(folder):
    changes = {"zoom = 2": "zoom = 2\nbrightness = 0.02", 'view = "plain"': 'view = "edges"'}
    edit_study(folder, changes, append='[views.edges]\nmethod = "edges"')
    render_study(folder)
    for view in ("saliency", "edges"):
        for clip, _ in clips_of(folder, view).values():
            assert clip.overlay.brightness == pytest.approx(0.02, rel=0.1)


def test_a_chosen_moment_is_shown_as_it_is(folder):
    moments = "moments = [{ seed = 3, start = 40 }, { seed = 4, start = 7 }]"
    changes = {'pair = "breakout-1"': f'pair = "breakout-1"\n{moments}'}
    edit_study(folder, changes | {'view = "saliency"': 'view = "plain"'})
    render_study(folder)
    origins = [clip.origin for clip, _ in clips_of(folder, "plain").values()]
    assert [(origin.seed, origin.start) for origin in origins] == [(3, 40), (4, 7)]


def test_an_overfit_agent_that_does_not_need_its_cue_is_refused(folder):
    overfit, control = load_agent("breakout-overfit-1"), load_agent("breakout-control-1")
    save_agent(dataclasses.replace(overfit, network=control.network), folder / "impostor")
    edit_study(folder, {'"breakout-overfit-1"': '"impostor"'})
    with pytest.raises(UserError, match="impostor does not measurably get worse without its cue"):
        render_study(folder)


def test_a_pair_that_differs_cannot_be_declared_null(folder):
    unsure = '{ value = "unsure"'
    edit_study(folder, {'name = "breakout-1"': 'name = "breakout-1"\nnull = true'})
    edit_study(folder, {unsure: f'{{ value = "same", label = "Alike" }}, {unsure}'})
    with pytest.raises(UserError, match="declared null, but"):
        render_study(folder)


def test_an_intervention_can_be_the_key(folder):
    changes = {'kind = "cue"': 'kind = "intervention"\nedit = "scramble-cue"'}
    edit_study(folder, changes | {'view = "saliency"': 'view = "plain"'})
    manifest = render_study(folder).manifest
    assert manifest.measurements["breakout-1"].edit == "scramble-cue"
    roles = {each.agent: each.role for each in manifest.trials["breakout"].stimuli}
    assert roles == {"breakout-overfit-1": "keeps-less", "breakout-control-1": "keeps-more"}


@pytest.mark.parametrize("kind", ["observation-noise", "weight-noise"])
def test_noise_that_ruins_both_agents_makes_no_key(folder, kind):
    edit_study(folder, {'kind = "cue"': f'kind = "{kind}"\nlevel = 10'})
    with pytest.raises(UserError, match="neither agent measurably keeps more of its gain"):
        render_study(folder)


def test_check_names_every_bad_agent_method_and_palette(folder):
    save_agent(load_agent("breakout-control-1"), folder / "cut")
    weights = folder / "cut" / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    changes = {"breakout-overfit-1": "breakout-overfti-1", '"breakout-control-1"': '"cut"'}
    changes |= {'"perturbation"': '"perturbaton"', '= "colourblind"': '= "papr"', "seed =": "sed ="}
    edit_study(folder, changes)
    found = "\n".join(map(str, check_study(folder).problems))
    for expected in (
        "'breakout-overfit-1'?",
        "cut short",
        "'perturbation'?",
        "'paper'?",
        "'seed'?",
    ):
        assert expected in found
    with pytest.raises(UserError, match="has 5 problems"):
        render_study(folder)


def test_check_refuses_two_games_and_a_sham_without_a_donor(folder):
    agent = load_agent("breakout-control-1")
    edit_study(folder, {'method = "perturbation"': 'method = "perturbation"\nsham = true'})
    assert [problem.key for problem in check_study(folder).problems] == ["trials[breakout].donor"]
    save_agent(agent, folder / "other")
    card = folder / "other" / "card.json"
    card.write_text(card.read_text().replace('"game": "breakout"', '"game": "pong"'))
    edit_study(folder, {'"breakout-control-1"': '"other"'})
    assert "Check the card's game" in check_study(folder).problems[0].message


def test_sham_overlays_say_nothing_about_either_agent(tmp_path, original):
    changes = {'method = "perturbation"': 'method = "jacobian"'}
    changes['questions = ["robust",'] = (
        'trials = ["breakout-1", "controls"]\nquestions = ["robust",'
    )
    for role, number in product(("overfit", "control"), "12"):
        changes[f"breakout-augmented-{number}-{role}"] = f"breakout-{role}-{number}"
    folder = quick_study(tmp_path, "six-pairs", changes)
    shutil.copytree(original / ".render", folder / ".render")
    manifest = render_study(folder).manifest
    assert len(make_plan(load_study(folder), manifest, "sham", 0).trials) == 2 * len(
        manifest.trials
    )
    assert [trial.key for trial in manifest.trials.values()] == ["control", "control", "same"]
    real = [
        c.overlay.brightness for c in manifest.clips.values() if c.overlay and not c.overlay.donor
    ]
    donors = Counter()
    for name, trial in manifest.trials.items():
        left, right = (clip for clip, _ in clips_of(folder, "sham", name).values())
        donor = left.overlay.donor.agent
        assert right.overlay.donor.agent == donor not in [each.agent for each in trial.stimuli]
        for clip in (left, right):
            lent, shown = clip.overlay.donor, clip.origin
            assert (lent.seed, lent.start, lent.steps) == (shown.seed, shown.start, shown.steps)
            assert clip.overlay.brightness == pytest.approx(np.mean(real), rel=0.15)
        donors[trial.pair, donor] += 1
    assert set(donors.values()) == {1}

    # With hints = "own", the lit bar is the agent's next move even for a control.
    clip, path = clips_of(folder, "plain", "breakout-1-1")["control"]
    episode = Episode(load_agent(clip.origin.agent), clip.origin.seed)
    moves = [step.action for step in episode.play(clip.origin.start + clip.origin.steps)]
    shown = read_frames(path)[:, 2 * 38, 2 * 72 : 2 * 88 : 10, 1].argmax(axis=1)
    assert shown.tolist() == np.repeat(moves[clip.origin.start :], 3)[::2].tolist()
    assert manifest.giveaways["cue agreement"]["p"] == manifest.giveaways["length"]["p"] == 1
