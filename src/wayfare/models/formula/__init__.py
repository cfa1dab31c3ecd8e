"""Movement models that are a formula in a few parameters, and the machinery that fits any such formula."""
