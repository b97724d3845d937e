//! CMake packages as imports.

use super::{NOTHING, shell};
use crate::support::*;

const PACKAGES: &str = r#"
    --- opforge.toml
    [executable.app]
    sources = ["main.cpp"]
    deps = ["widget"]
    std = "c++17"
    [import.widget]
    cmake = "Widget"
    targets = ["Widget::widget"]
    version = "2"
    --- main.cpp
    #include <stdio.h>
    #include <widget.h>
    int main() { printf("%d %d %d\n", widget(), WIDGET_ABI, int(__cplusplus / 100)); }
    --- package/CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(Widget C)
    add_library(base STATIC base.c)
    add_library(widget STATIC widget.c)
    target_link_libraries(widget PRIVATE base)
    target_compile_definitions(widget INTERFACE WIDGET_ABI=2)
    target_compile_features(widget INTERFACE cxx_std_20)
    target_include_directories(widget INTERFACE "$<INSTALL_INTERFACE:include/widget 2>")
    install(TARGETS base EXPORT Base)
    install(TARGETS widget EXPORT Widget)
    install(FILES widget.h DESTINATION "include/widget 2")
    install(FILES WidgetConfig.cmake DESTINATION lib/cmake/Widget)
    install(EXPORT Base FILE BaseConfig.cmake NAMESPACE Base:: DESTINATION lib/cmake/Base)
    install(EXPORT Widget FILE Targets.cmake NAMESPACE Widget:: DESTINATION lib/cmake/Widget)
    --- package/WidgetConfig.cmake
    file(APPEND "${CMAKE_CURRENT_LIST_DIR}/../../../../asked" "x")
    set(Widget_VERSION 2.1)
    include(CMakeFindDependencyMacro)
    find_dependency(Base)
    include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")
    --- package/base.c
    int base(void) { return 40; }
    --- package/widget.c
    int base(void); int widget(void) { return base() + 2; }
    --- package/widget.h
    extern "C" int widget();
"#;

#[requires(cmake, ninja)]
#[test]
fn a_package_gives_all_that_its_users_need_and_is_asked_again_only_when_it_changes() {
    let project = Project::new(PACKAGES);
    let prefix = project.root.with_file_name("prefix");
    let asked = || std::fs::read(prefix.with_file_name("asked")).unwrap_or_default().len();
    let project = project.with("CMAKE_PREFIX_PATH", prefix.to_str().unwrap());
    project.human(&["build"]).expect(1).says(&["cannot import `widget`", "CMAKE_PREFIX_PATH"]);

    shell(
        &project,
        "cmake -GNinja -Spackage -B../made && ninja -C ../made && cmake --install ../made --prefix ../prefix",
    );
    project.opforge(&["check"]).expect(0);
    assert_eq!(asked(), 0);
    assert_eq!(project.output_of("app", &[]), "42 2 2020\n");
    assert_eq!(project.build(&[]).actions(), NOTHING);
    project.edit("opforge.toml", "std =", "defines = ['OTHER']\nstd =");
    project.build(&[]);
    assert_eq!(asked(), 1);

    project.edit("../prefix/lib/cmake/Widget/Targets.cmake", "WIDGET_ABI=2", "WIDGET_ABI=3");
    assert_eq!(project.output_of("app", &[]), "42 3 2020\n");
    project.edit("opforge.toml", "version = \"2\"", "version = \"3\"");
    project.human(&["build"]).expect(1).says(&["2.1"]);
    project.edit("opforge.toml", "Widget::widget", "Widget::gadget");
    project.human(&["build"]).expect(1).says(&["has no target `Widget::gadget`", "Widget::widget"]);
}
