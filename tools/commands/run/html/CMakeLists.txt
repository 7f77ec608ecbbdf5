# The templates are compiled in as raw string literals, because the arm64 cross compiler has no #embed.
set(template_entries "")
foreach(name chart.mustache legend.mustache page.mustache style.css)
  file(READ templates/${name} text)
  string(APPEND template_entries "{\"${name}\", R\"template(${text})template\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${name})
endforeach()
file(CONFIGURE OUTPUT html_templates.inc CONTENT "@template_entries@" @ONLY)

add_library(lifeline_html STATIC
  page.cc
  page_map_charts.cc
  svg_chart.cc
  timing_charts.cc
)
target_include_directories(lifeline_html PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lifeline_html PUBLIC lifeline_support)
