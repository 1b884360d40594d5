<?xml version="1.0" encoding="utf-8"?>
{% if parts > 1 -%}
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{%- for part in 0..parts %}
<sitemap><loc>{{ origin }}/sitemap.xml?part={{ part }}</loc></sitemap>
{%- endfor %}
</sitemapindex>
{%- else -%}
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{%- for path in paths %}
<url><loc>{{ origin }}{{ path }}</loc></url>
{%- endfor %}
</urlset>
{%- endif %}
