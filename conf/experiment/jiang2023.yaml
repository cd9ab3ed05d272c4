# @package _global_
# The same study on the paper's own six tasks: Berlin (EmoDB), CVE and IEMOCAP.
defaults:
  - cross_corpus
  - _self_

hydra:
  sweeper:
    params:
      pair: cve_emodb,iemocap_emodb,iemocap_cve
