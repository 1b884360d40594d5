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
  {% for item in items %}
  <entry>
    <id>{{ origin }}/api/v1/changes#{{ item.id }}</id>
    <title>{{ item.title() }}</title>
    <updated>{{ item.at }}</updated>
    <link href="{{ origin }}{{ item.entry.score.target.page() }}"/>
    <category term="{{ item.kind.as_str() }}"/>
    <summary type="text">
      {%- if item.kind == EntryKind::Correction %}{% if let Some(reason) = item.entry.reason %}{{ reason }}
      {% endif %}{% for one in item.entry.withdrawn %}Withdrawn: {{ one.from }} → {{ one.to }}.
      {% endfor %}{% endif %}
      {%- for one in item.breaks %}{{ one.from }} → {{ one.to }}{% if one.label.is_none() %}, in any release between{% endif %}: {{ one.tools.join(", ") }}{% if let Some(restored) = one.restored_in %}; restored in {{ restored }}{% endif %}.
      {% for change in one.changes %}{{ change }}.
      {% endfor %}{% endfor %}
      {{- item.status_line() -}}
    </summary>
  </entry>
  {% endfor %}
</feed>
