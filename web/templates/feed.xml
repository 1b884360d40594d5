<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  {% if let Some(target) = target %}
  <title>driftless: {{ target }}</title>
  <id>{{ origin }}/api/v1/feed.atom?target={{ target.in_query() }}</id>
  <link rel="self" href="{{ origin }}/api/v1/feed.atom?target={{ target.in_query() }}"/>
  {% else %}
  <title>driftless: breaks and corrections</title>
  <id>{{ origin }}/api/v1/feed.atom</id>
  <link rel="self" href="{{ origin }}/api/v1/feed.atom"/>
  {% endif %}
  <author><name>driftless</name></author>
  <updated>{{ updated }}</updated>
  {% for entry in entries %}
  <entry>
    <id>{{ origin }}/api/v1/changes#{{ entry.id }}</id>
    <title>{{ self.title(entry) }}</title>
    <updated>{{ entry.at }}</updated>
    <link href="{{ origin }}/server?target={{ entry.score.target.in_query() }}"/>
    <category term="{{ entry.kind.as_str() }}"/>
    <summary type="text">
      {%- if let Some(reason) = entry.reason %}{{ reason }}
      {% endif %}
      {%- for one in entry.breaks %}{{ one.from }} → {{ one.to }}: {{ one.tools.join(", ") }}{% if let Some(restored) = one.restored_in %}; restored in {{ restored }}{% endif %}.
      {% endfor %}
      {%- for one in entry.withdrawn %}Withdrawn: {{ one.from }} → {{ one.to }}.
      {% endfor %}
      {{- self.status_line(entry) -}}
    </summary>
  </entry>
  {% endfor %}
</feed>
