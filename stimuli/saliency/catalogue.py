from rightreason.stimuli.explanations.saliency.catalogue import find_method

__all__ = ["find_method"]
