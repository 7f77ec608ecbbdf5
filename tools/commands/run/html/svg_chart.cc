#include "tools/commands/run/html/svg_chart.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace lifeline::tools::html {
namespace {

constexpr const char* kGridLineColor = "#ddd";

std::string FormatPixels(double pixels) { return fmt::format("{:.1f}", pixels); }

}  // namespace

SvgChart::SvgChart(std::string title, double width_pixels, double height_pixels, Margins margins)
    : title_(std::move(title)),
      width_(width_pixels),
      height_(height_pixels),
      margins_(margins),
      plot_width_(width_pixels - margins.left - margins.right),
      plot_height_(height_pixels - margins.top - margins.bottom) {}

void SvgChart::AddBar(Point bottom_left, double width, double height, const std::string& color,
                      const std::string& tooltip) {
  elements_.emplace_back("bar",
                         mustache::object{{"x", FormatPixels(ToPixelX(bottom_left.x))},
                                          {"y", FormatPixels(ToPixelY(bottom_left.y + height))},
                                          {"width", FormatPixels(width * plot_width_)},
                                          {"height", FormatPixels(height * plot_height_)},
                                          {"color", color},
                                          {"tooltip", tooltip}});
}

void SvgChart::AddPolyline(std::span<const Point> points, const std::string& color,
                           int stroke_pixels) {
  std::string coordinates;
  for (const Point& point : points) {
    coordinates += FormatPixels(ToPixelX(point.x)) + ',' + FormatPixels(ToPixelY(point.y)) + ' ';
  }
  elements_.emplace_back("polyline",
                         mustache::object{{"points", coordinates},
                                          {"color", color},
                                          {"stroke_width", std::to_string(stroke_pixels)}});
}

void SvgChart::AddLabel(Point position, const std::string& text, const std::string& anchor,
                        double pixels_right, double pixels_down) {
  elements_.emplace_back("label",
                         mustache::object{{"x", FormatPixels(ToPixelX(position.x) + pixels_right)},
                                          {"y", FormatPixels(ToPixelY(position.y) + pixels_down)},
                                          {"anchor", anchor},
                                          {"text", text}});
}

void SvgChart::AddXTick(double x, const std::string& text) {
  AddPolyline(std::array{Point{x, 0}, Point{x, 1}}, kGridLineColor, 1);
  AddLabel({x, 0}, text, "middle", 0, 12);
}

void SvgChart::AddYTick(double y, const std::string& text) {
  AddPolyline(std::array{Point{0, y}, Point{1, y}}, kGridLineColor, 1);
  AddLabel({0, y}, text, "end", -6, 0);
}

void SvgChart::AddRaster(size_t column_count, size_t row_count,
                         std::span<const RasterLayer> layers) {
  mustache::list layer_data;
  for (const RasterLayer& layer : layers) {
    layer_data.emplace_back(
        mustache::object{{"color", layer.color}, {"path_data", layer.path_data}});
  }
  elements_.emplace_back(
      "raster", mustache::object{{"x", fmt::format("{}", margins_.left)},
                                 {"y", fmt::format("{}", margins_.top)},
                                 {"cell_width", fmt::format("{:.5f}", plot_width_ / column_count)},
                                 {"cell_height", fmt::format("{:.5f}", plot_height_ / row_count)},
                                 {"layers", layer_data}});
}

mustache::data SvgChart::ToTemplateData() const {
  return mustache::object{{"title", title_},
                          {"width", fmt::format("{}", width_)},
                          {"height", fmt::format("{}", height_)},
                          {"elements", elements_}};
}

}  // namespace lifeline::tools::html
