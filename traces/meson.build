traces_include = include_directories('include')
traces_internals = include_directories('src')

# Only the header is listed as a source: src/file/schema.cpp includes the other output.
trace_schema = custom_target(
  'trace-schema',
  input: 'schema/trace.capnp',
  output: ['trace.capnp.h', 'trace.capnp.c++'],
  command: [
    find_program('capnp'),
    'compile',
    '--output=c++:@OUTDIR@',
    '--src-prefix=@CURRENT_SOURCE_DIR@/schema',
    '@INPUT@',
  ],
)
install_data('schema/trace.capnp', install_dir: get_option('includedir') / 'sluice')

page_files = configuration_data()
foreach name : ['style.css', 'timeline.html', 'copy.js']
  page_files.set(name.underscorify(), import('fs').read('page' / name))
endforeach
# They become one script, which the last of them starts.
timeline_scripts = []
foreach name : [
  'support',
  'run',
  'rows',
  'device_rows',
  'model',
  'view',
  'pen',
  'spots',
  'row_painter',
  'arrows',
  'chart',
  'search',
  'details',
  'lists',
  'address',
  'page',
  'controls',
]
  timeline_scripts += 'R"asset(' + import('fs').read('page' / name + '.js') + ')asset"'
endforeach
page_files.set('timeline_scripts', ',\n'.join(timeline_scripts))
configure_file(input: 'page/assets.hpp.in', output: 'page_assets.hpp', configuration: page_files)

traces_sources = files(
  'src/explain/chain.cpp',
  'src/explain/explanation.cpp',
  'src/explain/moments.cpp',
  'src/explain/story.cpp',
  'src/explain/wire_causes.cpp',
  'src/export/campaign_index.cpp',
  'src/export/export.cpp',
  'src/export/json.cpp',
  'src/export/markup.cpp',
  'src/export/page_data.cpp',
  'src/export/perfetto.cpp',
  'src/export/timeline.cpp',
  'src/file/records.cpp',
  'src/file/schema.cpp',
  'src/file/trace_source.cpp',
  'src/file/trace_writer.cpp',
  'src/file/whole_file.cpp',
  'src/recorder/earlier_events.cpp',
  'src/recorder/flight_recorder.cpp',
  'src/recorder/recovery.cpp',
  'src/recorder/ring_file.cpp',
  'src/recorder/verdict_keeper.cpp',
  'src/roster.cpp',
  'src/text/difference.cpp',
  'src/text/kinds.cpp',
  'src/text/listing.cpp',
  'src/text/printable.cpp',
  'src/text/summary.cpp',
  'src/text/table.cpp',
  'src/text/tallies.cpp',
  'src/text/varying.cpp',
  'src/text/wire_difference.cpp',
  'src/text/wording.cpp',
)

traces_lib = library(
  'sluice-traces',
  traces_sources,
  trace_schema[0],
  include_directories: [traces_include, traces_internals, core_internals],
  dependencies: [
    sluice_dep,
    dependency('capnp'),
    dependency('fmt'),
    dependency('libxxhash'),
    dependency('nlohmann_json').partial_dependency(compile_args: true, includes: true),
  ],
  kwargs: library_settings,
)
traces_dep = declare_dependency(link_with: traces_lib, include_directories: traces_include, dependencies: sluice_dep)
