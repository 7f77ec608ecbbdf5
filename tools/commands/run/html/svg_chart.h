#pragma once

#include <cstddef>
#include <kainjow/mustache.hpp>
#include <span>
#include <string>

namespace lifeline::tools::html {

namespace mustache = kainjow::mustache;

// Collects the elements of one SVG chart, as the data for chart.mustache. Elements are drawn in the
// order in which they are added. Positions are in plot coordinates: inside the margins, x and y
// each run from 0 to 1, and y increases upwards.
class SvgChart {
 public:
  // In pixels.
  struct Margins {
    double left, right, top, bottom;
  };
  struct Point {
    double x, y;
  };
  // The cells of a raster that have one colour, as SVG path data. Its coordinates count columns
  // from the left and rows from the top.
  struct RasterLayer {
    std::string color;
    std::string path_data;
  };

  SvgChart(std::string title, double width_pixels, double height_pixels, Margins margins);

  void AddBar(Point bottom_left, double width, double height, const std::string& color,
              const std::string& tooltip);
  void AddPolyline(std::span<const Point> points, const std::string& color, int stroke_pixels);
  // `anchor` is SVG's text-anchor: "start", "middle" or "end".
  void AddLabel(Point position, const std::string& text, const std::string& anchor,
                double pixels_right, double pixels_down);
  // Each of these two adds a grid line and its label.
  void AddXTick(double x, const std::string& text);
  void AddYTick(double y, const std::string& text);
  void AddXAxisTitle(const std::string& text) { AddLabel({0.5, 0}, text, "middle", 0, 30); }
  // Fills the plot area with a grid of `column_count` by `row_count` cells.
  void AddRaster(size_t column_count, size_t row_count, std::span<const RasterLayer> layers);

  mustache::data ToTemplateData() const;

 private:
  double ToPixelX(double x) const { return margins_.left + x * plot_width_; }
  double ToPixelY(double y) const { return margins_.top + (1 - y) * plot_height_; }

  std::string title_;
  double width_;
  double height_;
  Margins margins_;
  double plot_width_;
  double plot_height_;
  // Each element is an object with one key, which selects a section of the template.
  mustache::list elements_;
};

}  // namespace lifeline::tools::html
