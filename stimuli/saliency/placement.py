from rightreason.stimuli.explanations.saliency.placement import on_screen

__all__ = ["on_screen"]
