site_name: rightreason
site_description: Studies of whether explanations show people when an agent wins for the wrong reason.
use_directory_urls: false
exclude_docs: /generators/

theme:
  name: material
  # The fonts would come from another host.
  font: false
  palette: { primary: black }
  features: [content.code.copy, navigation.footer, search.highlight]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

hooks: [docs/generators/search_ranks.py]

plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"/`]+|\.(?!\d)'
      # No stemmer: typed words are matched as prefixes, so "factorial" would miss its own stem.
      pipeline: [stopWordFilter]

# By default these are only notes, which --strict lets pass.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Tasks:
      - repeat-the-paper.md
      - study-my-agent.md
      - choose-a-design.md
      - go-live.md
      - read-my-results.md
  - gallery.md
  - Reference:
      - Studies:
          - reference/study-file.md
          - reference/settings.md
          - reference/designs.md
          - reference/published-designs.md
          - reference/clips.md
          - reference/battery.md
          - reference/screen.md
          - reference/keys-from-play.md
          - reference/pressing.md
          - reference/playing.md
          - reference/probing.md
      - Agents and explanations:
          - reference/agents.md
          - reference/shortcuts.md
          - reference/gymnasium.md
          - reference/highway.md
          - reference/saliency.md
          - reference/summaries.md
          - reference/explanations.md
          - reference/audit.md
          - reference/compare.md
      - Fielding:
          - reference/survey.md
          - reference/server.md
          - reference/deployment.md
          - reference/recruiting.md
          - reference/prolific.md
          - reference/storage.md
          - reference/privacy.md
      - Analysis:
          - reference/analysis-plan.md
          - reference/power.md
          - reference/analysis.md
          - reference/importing.md
          - reference/huber-2021.md
          - reference/contrast.md
          - reference/statistics.md
      - reference/commands.md
      - reference/python.md
      - reference.md
  - Evidence:
      - evidence/templates.md
      - evidence/agents.md
      - evidence/clips.md
      - evidence/saliency.md
      - evidence/statistics.md
      - evidence/power.md
      - evidence/faults.md
      - evidence/speed.md
      - evidence/benchmarks.md
      - evidence/papers.md
  - Architecture: architecture.md
