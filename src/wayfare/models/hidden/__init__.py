"""Hidden behavioural states: Markov chains behind the steps, alone or coupled between neighbours."""
