"""One file for each saliency method. `catalogue.METHODS` lists them."""
