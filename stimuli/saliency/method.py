from rightreason.stimuli.explanations.saliency.method import SaliencyMethod

__all__ = ["SaliencyMethod"]
